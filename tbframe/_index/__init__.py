"""The persistent index: bring files up to date, and answer "which series, which rows".

Other packages use ``Indexer``, ``Manifest`` (but not its segments), ``Pieces`` and ``derive``.
"""
