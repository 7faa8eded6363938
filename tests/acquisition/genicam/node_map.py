"""The test camera's features: where each lies in its registers, and the GenICam XML that says so."""

PLUG, HANGS, REFUSED_QUERIES, ACQUIRING, SLOW_WRITE, FILLED = range(6)  # As in producer.c.

# Codes from the Pixel Format Naming Convention. The second byte is the bits that a pixel takes.
PIXEL_FORMATS = {
    "Mono8": 0x01080001,
    "Mono10": 0x01100003,
    "Mono12": 0x01100005,
    "Mono14": 0x01100025,
    "Mono16": 0x01100007,
    "Mono10p": 0x010A0046,
    "Mono12p": 0x010C0047,
    "Mono10Packed": 0x010C0004,
    "Mono12Packed": 0x010C0006,
    "RGB8": 0x02180014,
    "BGR8": 0x02180015,
    "RGBa8": 0x02200016,
    "BGRa8": 0x02200017,
    "RGB12": 0x0230001A,
    "RGB16": 0x02300033,
    "BayerGR8": 0x01080008,
    "BayerRG8": 0x01080009,
    "BayerGB8": 0x0108000A,
    "BayerBG8": 0x0108000B,
    "BayerRG12p": 0x010C0059,
    "YUV422_8": 0x02100032,
}
CHOICES = {
    "PixelFormat": PIXEL_FORMATS,
    "AcquisitionMode": {"SingleFrame": 0, "Continuous": 1},
    "TriggerSelector": {"FrameStart": 0, "LineStart": 1},
    "TriggerMode": {"Off": 0, "On": 1},
}
# TriggerMode comes last, since it has a word for each TriggerSelector.
_NAMES = ["Width", "Height", "ExposureTime", "Gain", "ReverseX", *CHOICES]
WORDS = {name: word for word, name in enumerate(_NAMES, start=8)}

_LOCKED = "<pIsLocked>TLParamsLocked</pIsLocked>"


def _register(name, word):
    selected = name == "TriggerMode"
    index = '<pIndex Offset="8">TriggerSelectorWord</pIndex>' if selected else ""
    # Cached, as on a real camera, so that a plain read does not notice an unplugging.
    return f"""<IntReg Name="{name}Word"><Address>{8 * word}</Address>{index}<Length>8</Length>
        <AccessMode>RW</AccessMode><pPort>Device</pPort><Cachable>{"NoCache" if selected else "WriteThrough"}</Cachable>
        <Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>"""


def _enumeration(name, choices):
    entries = "".join(f'<EnumEntry Name="{key}"><Value>{value}</Value></EnumEntry>' for key, value in choices.items())
    locked = _LOCKED if name == "PixelFormat" else ""
    return f'<Enumeration Name="{name}">{locked}{entries}<pValue>{name}Word</pValue></Enumeration>'


def _size(name):
    return f'<Integer Name="{name}">{_LOCKED}<pValue>{name}Word</pValue><Min>1</Min><Max>16384</Max></Integer>'


def _command(name, value):
    return f'<Command Name="{name}"><pValue>AcquiringWord</pValue><CommandValue>{value}</CommandValue></Command>'


# ExposureTime is rounded to whole microseconds. Gain stops at 24 and does not say so, as some cameras' features do.
# PayloadSize leaves room for 64 bytes of padding a row and an offset of 256.
XML = f"""<?xml version="1.0" encoding="utf-8"?>
<RegisterDescription ModelName="Test" VendorName="slatecheck" StandardNameSpace="None" SchemaMajorVersion="1"
    SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0"
    ProductGuid="5A7EC4EC-0000-4000-8000-000000000001" VersionGuid="5A7EC4EC-0000-4000-8000-000000000002"
    xmlns="http://www.genicam.org/GenApi/Version_1_1">
<Category Name="Root"><pFeature>Width</pFeature></Category>
<Port Name="Device"/>
<Integer Name="TLParamsLocked"><Value>0</Value></Integer>
{"".join(_register(name, word) for name, word in {**WORDS, "Acquiring": ACQUIRING}.items())}
{"".join(_enumeration(name, choices) for name, choices in CHOICES.items())}
{_size("Width")}{_size("Height")}{_command("AcquisitionStart", 1)}{_command("AcquisitionStop", 0)}
<Command Name="GainReset"><pValue>GainResetWord</pValue><CommandValue>0</CommandValue></Command>
{_register("GainReset", WORDS["Gain"]).replace(">RW<", ">WO<")}
<Boolean Name="ReverseX"><pValue>ReverseXWord</pValue></Boolean>
<Float Name="ExposureTime"><pValue>ExposureTimeWord</pValue><Min>1</Min><Max>100000</Max></Float>
<Float Name="Gain"><pValue>GainLimited</pValue><Min>0</Min><Max>48</Max></Float>
<Converter Name="GainLimited"><FormulaTo>(FROM &gt; 24 ? 24 : FROM) * 1000</FormulaTo>
    <FormulaFrom>TO / 1000</FormulaFrom><pValue>GainWord</pValue><Slope>Increasing</Slope></Converter>
<IntSwissKnife Name="PayloadSize"><pVariable Name="W">Width</pVariable><pVariable Name="H">Height</pVariable>
    <pVariable Name="F">PixelFormatWord</pVariable>
    <Formula>(W * ((F &gt;&gt; 16) &amp; 255) / 8 + 64) * H + 256</Formula></IntSwissKnife>
</RegisterDescription>
"""
