import os

import pytest


@pytest.fixture
def project(project):
    """These tests are of the real executable."""
    project.env = os.environ
    return project
