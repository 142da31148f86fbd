# shellcheck shell=bash disable=SC2034,SC2154
# The sources of the library behind --virtual-gpus, and how to compile them. Needs $here.
library_sources=("$here"/{device,cuda,cudart,nccl,nvml,libraries,operators,preload,weir}/*.c
  "$here"/../hooks/common/*.c)
c_flags=(-std=gnu11 -fPIC -fvisibility=hidden -pthread)
c_warnings=(-Wall -Wextra -Wconversion -Wno-sign-conversion -Wshadow -Werror)
