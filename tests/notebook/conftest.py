import pytest

import tbframe


@pytest.fixture
def explore():
    """``tbframe.explore``, with its explorers closed afterwards."""
    opened = []

    def explore(*arguments, **options):
        opened.append(tbframe.explore(*arguments, **options))
        return opened[-1]

    yield explore
    for view in opened:
        view.close()
