"""The REST API and the examiner's pages."""
