"""`bfc dry-run`: runs a script on a GPU with no memory and no kernels, to see if it would fit.

_cli, _answer, _verdict, _runner and _containment work in the command's process. _inside, _peaks,
_reads, _ranks and _unseen work in the script's, and send back an Outcome.
"""
