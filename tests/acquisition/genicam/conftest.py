from tests.acquisition.genicam.fixtures import fake_camera, producer

__all__ = ["fake_camera", "producer"]
