"""The routing family: what its problems share, and a folder for each of them.

In kernels, shapes use n for stops, K for graph neighbours, W for listed neighbours and H for the
decoder's width. "Real" arrays hold the caller's units. They are float64 on the CPU; a portable
function computes in whichever type it is given, so it contains no bare float literal.
"""
