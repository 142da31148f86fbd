package dev.weir.diff.replica;

import dev.weir.diff.result.ReplicaDrift.Cause;
import dev.weir.diff.set.Parallelism.DataGroup;
import dev.weir.diff.set.SetupValue;
import dev.weir.diff.set.StepSetup.ParameterSetup;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Names the likely reason why an odd replica differs from a usual one. */
record DriftCauses(DriftRule rule, DumpedReplica usual, DumpedReplica odd) {
  /**
   * For replicas that were apart when the step began.
   *
   * @param wereEqual whether the step before is known to have left them equal
   */
  Cause before(boolean wereEqual) {
    if (wereEqual) {
      return new Cause(
          "the last update left them equal, so something changed the parameter after it",
          "make every change to a parameter, such as loading or clamping it, alike on all ranks");
    }
    if (rule.updates() == 0) {
      return new Cause(
          "they differ before the first update, so the ranks initialize or load them differently",
          usual.dataGroupWith(odd).filter(group -> group.kind().equals("ddp")).isPresent()
              ? "initialize and load the model before DistributedDataParallel broadcasts it"
              : "give all ranks the same seed or checkpoint, or broadcast the parameter");
    }
    return rule.gradientsDiffer(usual, odd)
        ? ofGradients()
        : differentTreatment(usual, odd)
            .orElse(
                new Cause(
                    "that began in a step that is not dumped",
                    "dump earlier steps, as with --dump 1,2, to see the cause"));
  }

  /** For replicas that the step's update separated. */
  Cause after() {
    if (rule.gradientsDiffer(usual, odd)) {
      return ofGradients();
    }
    return differentTreatment(usual, odd)
        .or(this::differentState)
        .orElse(
            new Cause(
                "the gradients do not explain that, so the step changes the parameter in another way",
                "make every change to a parameter, and any random noise in it, alike on all ranks"));
  }

  /** How the ranks' optimizers were set to treat the parameter differently, if they were. */
  static Optional<Cause> differentTreatment(DumpedReplica usual, DumpedReplica odd) {
    ParameterSetup one = usual.setup();
    ParameterSetup other = odd.setup();
    if (one == null || other == null) {
      return Optional.empty();
    }
    if (one.updated() != other.updated()) {
      return Optional.of(
          new Cause(
              "rank %s updates it, and rank %s does not"
                  .formatted(
                      (one.updated() ? usual : odd).rank(), (one.updated() ? odd : usual).rank()),
              "decide on all ranks together which parameters get a gradient, and which steps to skip"));
    }
    if (one.group() == null || other.group() == null) {
      return Optional.empty();
    }
    for (Map.Entry<String, SetupValue> each : one.group().hyperparameters().entrySet()) {
      SetupValue oddValue = other.group().hyperparameters().get(each.getKey());
      if (oddValue != null && !oddValue.matches(each.getValue())) {
        return Optional.of(
            new Cause(
                "the optimizer's `%s` is %s on rank %s, and %s on rank %s"
                    .formatted(each.getKey(), oddValue, odd.rank(), each.getValue(), usual.rank()),
                "set up the optimizer, and step its scheduler, alike on all ranks"));
      }
    }
    return Optional.empty();
  }

  private Optional<Cause> differentState() {
    ParameterSetup one = usual.setup();
    ParameterSetup other = odd.setup();
    if (one == null || other == null) {
      return Optional.empty();
    }
    boolean differs =
        !one.state().equals(other.state())
            || one.state().keys().stream()
                .map(key -> usual.name() + ".state." + key)
                .filter(name -> usual.step().tensors().containsKey(name))
                .anyMatch(
                    name -> !rule.meter().areEqual(usual.step().last(name), odd.step().last(name)));
    return Optional.of(
            new Cause(
                "the ranks' optimizers hold different state for it",
                "load the optimizer's state on every rank, and step it equally often on all"))
        .filter(_ -> differs);
  }

  private Cause ofGradients() {
    Optional<DataGroup> group = usual.dataGroupWith(odd);
    String name = usual.name() + ".grad";
    if (usual.step().count(name) != odd.step().count(name)) {
      return new Cause(
          "before this update, rank %s made %s backward passes and rank %s made %s"
              .formatted(
                  odd.rank(), odd.step().count(name), usual.rank(), usual.step().count(name)),
          "decide on all ranks together when to step the optimizer, or to skip a step");
    }
    if (usual.gradient() != null
        && !rule.meter().gradientsDiffer(usual.step(), usual.gradient(), odd.gradient())) {
      return new Cause(
          "backward left the same gradient on them, and they then changed it differently",
          "clip or scale gradients by a factor that is the same on all ranks");
    }
    if (group.isEmpty()) {
      return new Cause(
          "each rank computed another gradient for it, and nothing all-reduced those",
          "if the ranks see different parts of the input, mark the gradient as partial, as with"
              + " to_local(grad_placements=[Partial()]); otherwise give them the same input and seed");
    }
    return ofWrapper(group.get(), odd.dataGroupWith(usual).orElse(group.get()));
  }

  private Cause ofWrapper(DataGroup one, DataGroup other) {
    String reason = "the gradients were not all-reduced";
    String forward =
        Objects.equals(other.use().forward(), "synchronized")
            ? one.use().forward()
            : other.use().forward();
    // The step of a second optimizer has no forward pass at all.
    if (Objects.equals(forward, "none") && !odd.step().setup().modules().isEmpty()) {
      return new Cause(
          reason + ", since the forward pass did not go through DistributedDataParallel",
          "call the wrapper itself, and not its `.module` or another method of the model");
    }
    if (Objects.equals(forward, "no_sync")) {
      return new Cause(
          reason + ", since the last pass before the update ran under no_sync",
          "run the last forward and backward pass of each step outside no_sync");
    }
    if (other.use().hook() != null) {
      return new Cause(
          "the communication hook `" + other.use().hook() + "` left different gradients on them",
          "have the hook return the same all-reduced tensor on every rank");
    }
    return new Cause(
        "the gradients were not all-reduced, or not all of their terms",
        "end each step with a pass through the wrapper that reduces gradients, and add no other after it");
  }
}
