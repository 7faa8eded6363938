from tests.inspection.records.postgres import plant_url, postgres

__all__ = ["plant_url", "postgres"]
