"""How much one input may hold. Each limit lies above real use; docs/inputs.md lists them."""

PIXELS = 256_000_000
"""In one image. The largest phone cameras give 200 million."""

DEEP_PIXELS = 128_000_000
"""In a colour image of floats, or of 10 to 14 bits a channel."""

EDGE = 65_535
"""Pixels along one side of an image."""

PAGES = 2_000
"""In one PDF, TIFF or ANSI/NIST transaction."""

FILE_BYTES = 1 << 30
"""Of an image, a PDF or a transaction."""

VIDEO_BYTES = 8 << 30
VIDEO_SECONDS = 4 * 3600
VIDEO_PIXELS = 8192 * 4352
"""In one frame: 8K."""

RECORD_TEXT_BYTES = 1 << 20
"""In one record of a transaction, apart from its image."""

XML_DEPTH = 64
XML_ELEMENTS = 200_000

TABLE_BYTES = 2 << 30
WORKBOOK_BYTES = 512 << 20
"""Once unpacked."""

LINE_CHARACTERS = 100_000
TABLE_COLUMNS = 1_000
