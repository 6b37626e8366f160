"""The routes below `/api`: thin calls of `Gallery`, which the pages' scripts use too."""
