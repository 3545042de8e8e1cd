"""What an executor may raise, apart from the libraries that it needs."""


class ClusterError(Exception):
    """A cluster cannot be used."""
