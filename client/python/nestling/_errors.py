"""What nestling raises and warns of."""


class NestlingError(RuntimeError):
    """A run, or a call to a service, has failed."""


class InputError(NestlingError, ValueError):
    """The priors or the settings cannot be used, or differ from those of the stored run."""


class LikelihoodError(NestlingError):
    """The likelihood failed. The message has the point and the worker's traceback."""


class Stopped(NestlingError):
    """The run was stopped before its end. Its calls are stored, and it can be resumed."""


class ResultWarning(UserWarning):
    """A result missed its target, or some of its calls failed."""
