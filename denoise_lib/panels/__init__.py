"""Widgets: one panel per dashboard, and the parts that they share.

A dashboard is a notebook in ``dashboards/`` that shows one ``Panel``. The header links it at the
next start, with the ``purpose`` and ``notebook`` of its metadata. A panel's ``worker`` runs its
work in a thread, where the latest request wins and errors show on the page; from a cell or a test
it runs inline. ``Viewer``, ``Plot``, ``Html`` and ``Code`` display, and ``Upload``, ``Download``
and ``ImagePicker`` move files.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
