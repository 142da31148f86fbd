package dev.weir.intercept.opencl.kernelargs;

import static dev.weir.intercept.opencl.kernelargs.AccessMode.NONE;
import static dev.weir.intercept.opencl.kernelargs.AccessMode.READ;
import static dev.weir.intercept.opencl.kernelargs.AccessMode.UNKNOWN;
import static dev.weir.intercept.opencl.kernelargs.AccessMode.WRITE;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a function with no body does with its first pointer argument, and with the others. */
enum BuiltInFunction {
  LOADS(
      "vloada?([0-9]+|_half[0-9]*)|read_image(f|h|i|ui)|atomic_load(_explicit)?|intel_sub_group_block_read\\w*",
      READ,
      NONE),
  STORES(
      "vstorea?([0-9]+|_half\\w*)|write_image(f|h|i|ui)|atom(ic)?_(?!work_item_fence)\\w+|fract|frexp|lgamma_r|modf|remquo|sincos"
          + "|intel_sub_group_block_write\\w*|llvm\\.memset\\..*",
      WRITE,
      WRITE),
  COPIES("async_work_group_(strided_)?copy\\w*|llvm\\.mem(cpy|move)\\..*", WRITE, READ),
  NO_ACCESS(
      "printf|prefetch|wait_group_events|get_image_\\w+|get_fence|(__)?to_(global|local|private)"
          + "|__translate_sampler_initializer|llvm\\.(lifetime|dbg|invariant|experimental\\.noalias|assume|ptrmask|prefetch).*",
      NONE,
      NONE),
  OTHER(".*", UNKNOWN, UNKNOWN);

  private static final Pattern MANGLED = Pattern.compile("_Z([0-9]{1,3})(.*)");

  private final Pattern names;
  private final AccessMode first;
  private final AccessMode rest;

  BuiltInFunction(String names, AccessMode first, AccessMode rest) {
    this.names = Pattern.compile(names);
    this.first = first;
    this.rest = rest;
  }

  static BuiltInFunction named(String symbol) {
    Matcher mangled = MANGLED.matcher(symbol);
    String name = symbol;
    if (mangled.matches()) {
      name = mangled.group(2);
      name = name.substring(0, Math.min(name.length(), Integer.parseInt(mangled.group(1))));
    }
    for (BuiltInFunction each : values()) {
      if (each.names.matcher(name).matches()) {
        return each;
      }
    }
    return OTHER;
  }

  AccessMode accessTo(boolean firstPointer) {
    return firstPointer ? first : rest;
  }
}
