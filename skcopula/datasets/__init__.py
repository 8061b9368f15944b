"""The bundled record, and readers for the files that weather services issue."""

from skcopula.datasets._bundled import load_fort_collins

__all__ = ["load_fort_collins"]
