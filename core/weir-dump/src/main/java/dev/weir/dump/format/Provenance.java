package dev.weir.dump.format;

import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Where a dumped tensor came from, as far as is known.
 *
 * @param site the call stack of the dump, innermost first
 * @param offset its first byte in the buffer
 * @param traceLine the line of the process's trace at which it was dumped, or 0
 * @param role null for a tensor that the program dumped itself, and in a dump that has no roles
 * @param module the path of the module that it belongs to, which is empty for the first model
 *     itself; null outside any module
 * @param phase for an operator's result, when the operator ran
 * @param requiresGrad for a module's input or output, whether autograd records what is done with it
 */
public record Provenance(
    List<String> site,
    @Nullable String buffer,
    long offset,
    @Nullable String stream,
    long traceLine,
    @Nullable Producer producer,
    @Nullable TensorRole role,
    @Nullable String module,
    @Nullable OperatorPhase phase,
    @Nullable Lineage lineage,
    boolean requiresGrad) {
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

  /** Creates the provenance of a tensor that has no place in a model. */
  public Provenance(
      List<String> site,
      @Nullable String buffer,
      long offset,
      @Nullable String stream,
      long traceLine,
      @Nullable Producer producer) {
    this(site, buffer, offset, stream, traceLine, producer, null, null, null, null, false);
  }

  /** Whether the tensor only explains differences, and never counts as one. */
  public boolean isState() {
    return role == TensorRole.STATE;
  }

  /** Whether the tensor is the result of one operator. */
  public boolean isOperator() {
    return role == TensorRole.OPERATOR;
  }

  /** A copy with another producer. */
  public Provenance withProducer(@Nullable Producer other) {
    return new Provenance(
        site, buffer, offset, stream, traceLine, other, role, module, phase, lineage, requiresGrad);
  }

  /** A copy with another role, in another module. */
  public Provenance withRole(@Nullable TensorRole otherRole, @Nullable String otherModule) {
    return new Provenance(
        site,
        buffer,
        offset,
        stream,
        traceLine,
        producer,
        otherRole,
        otherModule,
        phase,
        lineage,
        requiresGrad);
  }

  /** A copy with another phase. */
  public Provenance withPhase(@Nullable OperatorPhase other) {
    return new Provenance(
        site,
        buffer,
        offset,
        stream,
        traceLine,
        producer,
        role,
        module,
        other,
        lineage,
        requiresGrad);
  }

  /** A copy with another lineage. */
  public Provenance withLineage(@Nullable Lineage other) {
    return new Provenance(
        site,
        buffer,
        offset,
        stream,
        traceLine,
        producer,
        role,
        module,
        phase,
        other,
        requiresGrad);
  }

  /** A copy of a tensor that requires a gradient. */
  public Provenance requiringGrad() {
    return new Provenance(
        site, buffer, offset, stream, traceLine, producer, role, module, phase, lineage, true);
  }

  /** A copy in which the producer's inputs and the lineage's sources have other names. */
  public Provenance withInputsRenamed(UnaryOperator<String> rename) {
    return withProducer(
            producer == null
                ? null
                : new Producer(
                    producer.name,
                    producer.site,
                    producer.traceLine,
                    renamed(producer.inputs, rename),
                    producer.otherInputs,
                    producer.arguments))
        .withLineage(
            lineage == null ? null : lineage.withSources(renamed(lineage.sources(), rename)));
  }

  /** The provenance of a tensor that was not in a device buffer. */
  public static Provenance of(List<String> site, @Nullable Producer producer) {
    return new Provenance(site, null, 0, null, 0, producer);
  }

  private static List<Input> renamed(List<Input> inputs, UnaryOperator<String> rename) {
    return inputs.stream().map(input -> new Input(input.step, rename.apply(input.name))).toList();
  }
}
