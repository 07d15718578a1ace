from tests.station.conftest import claude, database, platform, station

__all__ = ["claude", "database", "platform", "station"]
