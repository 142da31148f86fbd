package dev.weir.dump.format;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a dumped tensor came from, as far as is known.
 *
 * @param site the frames that dumped it, innermost first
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
  /** Says nothing. */
  public static final Provenance NONE = of(List.of(), null);

  /**
   * The command that last wrote a tensor.
   *
   * @param inputs the dumped tensors that hold what it read
   * @param otherInputs how many more it read, which were not dumped
   * @param arguments its arguments that are no tensors, as text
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

  /** The same with another producer. */
  public Provenance by(Producer other) {
    return new Provenance(site, buffer, offset, stream, traceLine, other);
  }

  /** That of a tensor which lay in no buffer. */
  public static Provenance of(List<String> site, @Nullable Producer producer) {
    return new Provenance(site, null, 0, null, 0, producer);
  }
}
