from tests.profiles.conftest import bytes_read

__all__ = ["bytes_read"]
