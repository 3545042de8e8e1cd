"""The path of a request, from its instances to its verified answers. It knows no problem."""
