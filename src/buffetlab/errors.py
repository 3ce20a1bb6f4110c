"""The one error that users are meant to see."""


class InputError(ValueError):
    """A parameter, file or request that cannot be used. The message names the cause and the cure."""
