package dev.weir.runtime.element;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Halves;

/** Reads a kernel's scalar arguments in the form that a driver receives them. */
public final class ScalarArguments {
  private ScalarArguments() {}

  /** The number that an argument stands for. A float16 or a bfloat16 is passed as its bits. */
  public static Number valueOf(DataType type, Number argument) {
    return argument instanceof Short bits ? Float.valueOf(Halves.toFloat(type, bits)) : argument;
  }
}
