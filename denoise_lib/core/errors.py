"""The errors that users are meant to read. Each message names the cause and the way out."""


class DenoiseError(Exception):
    """Something that the user can put right; front ends show it without a traceback.

    Each one is also a ``ValueError``, an ``OSError`` or an ``ImportError``.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> try:
    ...     dl.GaussianNoise(-1)
    ... except dl.DenoiseError as error:
    ...     print(error)
    sigma must be zero or a positive number, not -1.
    """


class InputError(DenoiseError, ValueError):
    """An array or a setting cannot be used."""


class FileError(DenoiseError, OSError):
    """A file cannot be read or written. The message names the file."""


class UnavailableError(DenoiseError, ImportError):
    """The job needs an optional package that is not installed."""


class Cancelled(Exception):
    """Raise this from a ``progress`` function to stop the work. It reaches the caller.

    Examples
    --------
    >>> def give_up(share):
    ...     raise Cancelled
    >>> import denoise_lib as dl
    >>> dl.denoise(dl.sample("camera", 32), "median", progress=give_up)
    Traceback (most recent call last):
    denoise_lib.core.errors.Cancelled
    """
