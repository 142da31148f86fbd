package dev.weir.opencl;

import dev.weir.runtime.Kernel;
import java.util.ArrayList;
import java.util.StringJoiner;

/**
 * A sub-buffer can start only at the device's alignment, and a slice can start at any element. So
 * for such slices a kernel is called from another, which takes the same parameters and then a byte
 * offset for each buffer.
 */
final class Shifted {
  private static final String ENTRY = "weir_shifted";

  private Shifted() {}

  static Kernel.OpenClBody of(Kernel.OpenClBody body, Signature signature) {
    var parameters = new ArrayList<String>();
    var offsets = new ArrayList<String>();
    var passed = new StringJoiner(", ");
    for (Signature.Argument argument : signature.arguments()) {
      String name = "weir_" + parameters.size();
      parameters.add(argument.declaration() + " " + name);
      if (argument.isBuffer()) {
        String space = argument.space() == Signature.Space.CONSTANT ? "constant" : "global";
        offsets.add("uint " + name + "_shift");
        passed.add(
            "(%s) ((%s char*) %s + %s_shift)".formatted(argument.declaration(), space, name, name));
      } else {
        passed.add(name);
      }
    }
    parameters.addAll(offsets);
    return new Kernel.OpenClBody(
        "%s\nkernel void %s(%s) { %s(%s); }\n"
            .formatted(body.source(), ENTRY, String.join(", ", parameters), body.entry(), passed),
        ENTRY,
        body.options());
  }
}
