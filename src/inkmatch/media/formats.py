"""What a file is. Its first bytes decide; its name only says what it was meant to be."""

import re
from collections.abc import Callable
from enum import StrEnum

HEAD_BYTES = 16384


class Medium(StrEnum):
    IMAGE = "image"
    PDF = "pdf"
    VIDEO = "video"
    NIST = "ansi-nist"


TABLE_EXTENSIONS = frozenset({".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"})
CAMERA_RAW_EXTENSIONS = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"}
)
MEDIA_EXTENSIONS = CAMERA_RAW_EXTENSIONS | {
    f".{extension}"
    for extensions in (
        "jpg jpeg jpe jfif mpo png apng gif bmp dib tif tiff webp heic heif hif avif jxl svg eps",
        "jp2 j2k jpx jpf psd pbm pgm ppm pnm pcx tga qoi wsq pdf an2 eft ebts nist nst",
        "mp4 m4v mov 3gp 3g2 mkv webm avi wmv asf flv mpg mpeg vob mts m2ts dav h264 h265 264 265",
        "hevc mjpg mjpeg mxf ogv dv rm rmvb ivf y4m",
    )
    for extension in extensions.split()
}
"""A folder's file with one of these is evidence: if it cannot be read, that is a failure."""

PACKED_EXTENSIONS = frozenset(
    f".{extension}"
    for extension in "zip 7z rar tar gz tgz doc docx odt rtf ppt pptx odp eml msg".split()  # noqa: SIM905
)
"""Archives, documents and mail: not read, but pictures may lie inside."""

_COMMON_IMAGE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|\0\0\0\x0cjP  |\xffO\xffQ"
    rb"|....ftyp(?:hei[cxms]|hev[cxms]|mif[12]|msf1|avi[fs]|crx )",
    re.DOTALL,
)
_NEXT_JPEG = re.compile(rb"\xff\xd9[\0\xff\r\n]{0,64}\xff\xd8\xff")
_MOTION_BYTES, _MOTION_FRAMES = 8 << 20, 4
_TRADITIONAL = re.compile(rb"0*1\.0*1:\d+\x1d0*1\.0*2:")
_NIEM = re.compile(rb"<(?:[\w.-]+:)?NISTBiometricInformationExchangePackage[\s>]")
_UNSUPPORTED = {
    rb"\xff\x0a|\0\0\0\x0cJXL ": "a JPEG XL image",
    rb"\xff\xa0\xff": "a WSQ image",
    rb"%!PS|\xc5\xd0\xd3\xc6": "a PostScript drawing",
    rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<svg": "an SVG drawing",
    rb"FUJIFILMCCD|IIR[OS]|IIU\0|....ftypcrx ": "a camera's raw file",
}

# FFmpeg is told the container, never asked for it: some that it knows are lists of other files.
_CONTAINERS = {
    name: re.compile(signature, re.DOTALL)
    for name, signature in {
        "mov": rb"....ftyp(?!M4[ABP] )|\0...(?:moov|mdat|wide|free|skip)",
        "matroska": rb"\x1aE\xdf\xa3",
        "avi": rb"RIFF....AVI ",
        "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
        "flv": rb"FLV\x01",
        "mpeg": rb"\0\0\x01\xba|IMKH",
        "mpegvideo": rb"\0\0\x01\xb3",
        "mpegts": rb"(?:G[\0-\x1f\x40-\x5f].{186}){8}|(?:....G[\0-\x1f\x40-\x5f].{186}){8}",
        "m4v": rb"\0\0\x01\xb0",
        "dv": rb"\x1f\x07\0[\x3f\xbf]",
        "rm": rb"\.RMF",
        "ivf": rb"DKIF\0\0",
        "yuv4mpegpipe": rb"YUV4MPEG2 ",
        "dhav": rb"DHAV[\xf0-\xfd]|DAHUA",
        "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01",
        "ogg": rb"OggS.{24,400}?\x80theora",
        "h264": rb"\0{2,3}\x01[\x06\x09\x27\x47\x67]",
        "hevc": rb"\0{2,3}\x01[\x40\x46]\x01",
        # Bare, or as a camera's HTTP stream was saved, with MIME headers between the frames.
        "mjpeg": rb"(?:\s*--[ -~]+\r?\n(?:[ -~]+\r?\n){1,8}\r?\n)?\xff\xd8\xff",
    }.items()
}


def recognise(head: bytes) -> Medium | None:
    """The medium of a file that starts with `head`. None leaves the rarer image formats open."""
    if _COMMON_IMAGE.match(head):
        return Medium.IMAGE
    if _TRADITIONAL.match(head) or (is_markup(head) and _NIEM.search(head.replace(b"\0", b""))):
        return Medium.NIST
    if video_container(head):
        return Medium.VIDEO
    if re.search(rb"(?:^|[\r\n])%PDF-\d", head[:1024].removeprefix(b"\xef\xbb\xbf")):
        return Medium.PDF
    return None


def is_motion_jpeg(head: bytes, read: Callable[[int], bytes]) -> bool:
    """Whether a JPEG is only the first of many, as a network camera records them.

    `read(count)` gives the file's start. Photos append previews too, but few, and carry Exif.
    """
    if not head.startswith(b"\xff\xd8\xff") or b"Exif\0" in head[:64] or b"MPF\0" in head:
        return False
    return len(_NEXT_JPEG.findall(read(_MOTION_BYTES))) >= _MOTION_FRAMES


def video_container(head: bytes) -> str | None:
    """FFmpeg's name for the container."""
    return next((name for name, signature in _CONTAINERS.items() if signature.match(head)), None)


def is_markup(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def declared_size(head: bytes) -> int:
    """How many bytes a WebP, AVI, Matroska, HEIF or AVIF file says it has at least; else 0."""
    if head[4:8] == b"ftyp" and _COMMON_IMAGE.match(head):
        end = 0
        while size := int.from_bytes(head[end : end + 4]):
            if head[end + 4 : end + 8] == b"mdat":
                return end + (int.from_bytes(head[end + 8 : end + 16]) if size == 1 else size)
            end += max(size, 8)
    if head.startswith(b"RIFF") and head[4:8] != b"\xff" * 4:
        return int.from_bytes(head[4:8], "little")
    if segment := re.match(rb"\x1aE\xdf\xa3.{,64}?\x18S\x80g\x01(?!\xff)(.{7})", head, re.DOTALL):
        return int.from_bytes(segment[1])
    return 0


def why_unreadable(head: bytes) -> str:
    """The cause to give for a file that no decoder takes."""
    if _COMMON_IMAGE.match(head) and head[8:12] != b"crx ":
        return "the file is cut short, damaged, or a variant of its format that cannot be read"
    for signature, what in _UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            return f"{what}, which cannot be read: save it as JPEG, PNG or TIFF"
    if re.match(rb"PK\x03\x04|7z\xbc\xaf|Rar!|\x1f\x8b|\xd0\xcf\x11\xe0", head):
        return "not an image, but an archive or a document: take the pictures out of it"
    if is_markup(head):
        return "not an image, but a web page or other markup"
    return "not an image, video, PDF or ANSI/NIST transaction"
