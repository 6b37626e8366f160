import os
import subprocess
import sys


def test_the_runtime_s_telemetry_is_off_before_it_can_be_imported():
    script = (
        "import os, sys, inkmatch\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert said == "1 False\n"
