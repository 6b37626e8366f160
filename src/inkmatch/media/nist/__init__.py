"""ANSI/NIST-ITL transactions, traditional and NIEM XML: Type-10 images in and out."""
