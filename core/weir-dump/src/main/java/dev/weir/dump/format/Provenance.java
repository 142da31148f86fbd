package dev.weir.dump.format;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a dumped tensor came from, as far as is known.
 *
 * @param site the call stack of the dump, innermost first
 * @param offset its first byte in the buffer
 * @param traceLine the line of the process's trace at which it was dumped, or 0
 */
public record Provenance(
    List<String> site,
    @Nullable String buffer,
    long offset,
    @Nullable String stream,
    long traceLine,
    @Nullable Producer producer) {
  /** Nothing is known. */
  public static final Provenance NONE = of(List.of(), null);

  /**
   * The operation that last wrote a tensor.
   *
   * @param site its call stack, innermost first
   * @param inputs the dumped tensors that it read
   * @param otherInputs the number of its inputs that were not dumped
   * @param arguments its non-tensor arguments, as text
   */
  public record Producer(
      String name,
      List<String> site,
      long traceLine,
      List<Input> inputs,
      int otherInputs,
      @Nullable String arguments) {}

  /** A dumped tensor of the same rank. */
  public record Input(int step, String name) {}

  /** A copy with another producer. */
  public Provenance withProducer(Producer other) {
    return new Provenance(site, buffer, offset, stream, traceLine, other);
  }

  /** The provenance of a tensor that was not in a device buffer. */
  public static Provenance of(List<String> site, @Nullable Producer producer) {
    return new Provenance(site, null, 0, null, 0, producer);
  }
}
