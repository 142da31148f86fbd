"""What differs between the releases of torch_npu, by their source."""

import os

_RELEASE = os.environ.get("MOCK_NPU_RELEASE", "26.1")

VERSION = {"5.0": "2.1.0", "7.3": "2.7.1.post2", "26.0": "2.7.1.post4", "26.1": "2.7.1.post8"}[
    _RELEASE
]
HAS_NO_WAIT_GETTER = HCCL_CALLS_ARE_OPERATORS = _RELEASE.startswith("26")
HAS_RECORD_CALLBACKS = _RELEASE == "26.1"
