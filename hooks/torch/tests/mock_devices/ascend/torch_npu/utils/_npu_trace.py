"""The registering functions of torch_npu, which take a callback and a name."""

from collections import defaultdict

from torch_npu import release

STREAM_CHECK = (
    "npu_event_creation",
    "npu_event_deletion",
    "npu_event_record",
    "npu_event_wait",
    "npu_memory_allocation",
    "npu_memory_deallocation",
    "npu_stream_creation",
    "npu_device_synchronization",
    "npu_stream_synchronization",
    "npu_event_synchronization",
)
if release.HAS_RECORD_CALLBACKS:
    STREAM_CHECK += ("npu_record_stream", "npu_erase_stream")
KERNEL_CHECK = ("acl_start_execution", "acl_finish_execution")

registered = defaultdict(list)


def _registrar(callback):
    def register(cb, cb_name):
        assert callable(cb) and isinstance(cb_name, str)
        registered[callback].append(cb)

    return register


for _callback in STREAM_CHECK + KERNEL_CHECK:
    globals()[f"register_callback_for_{_callback}"] = _registrar(_callback)
