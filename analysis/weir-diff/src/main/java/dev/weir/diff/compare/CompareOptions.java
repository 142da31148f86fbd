package dev.weir.diff.compare;

import dev.weir.diff.numerics.Tolerance;
import dev.weir.dump.settings.NameFilter;
import dev.weir.dump.settings.StepSelection;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which tensors are compared, and how strictly.
 *
 * @param noise a second good run, whose errors widen the tolerance
 * @param steps null for all steps
 * @param common whether tensors that only one side has are set aside
 */
public record CompareOptions(
    Tolerance tolerance,
    @Nullable Path noise,
    List<Rename> renames,
    NameFilter names,
    @Nullable StepSelection steps,
    boolean common) {
  /** Compares every tensor, with the default tolerance of its data type. */
  public static final CompareOptions STANDARD =
      new CompareOptions(new Tolerance.ByType(), null, List.of(), NameFilter.ALL, null, false);

  /** Rejects a noise run in an exact comparison. */
  public CompareOptions {
    if (noise != null && tolerance instanceof Tolerance.Bits) {
      throw new IllegalArgumentException("an exact comparison allows no noise");
    }
  }

  /** A copy with another tolerance. */
  public CompareOptions with(Tolerance other) {
    return new CompareOptions(other, noise, renames, names, steps, common);
  }

  /** A copy with one more rename, which is applied after the others. */
  public CompareOptions with(Rename more) {
    return new CompareOptions(
        tolerance,
        noise,
        Stream.concat(renames.stream(), Stream.of(more)).toList(),
        names,
        steps,
        common);
  }

  /** A copy with a noise run. */
  public CompareOptions withNoise(Path other) {
    return new CompareOptions(tolerance, other, renames, names, steps, common);
  }

  /** A copy that selects other names and steps. */
  public CompareOptions withSelection(NameFilter otherNames, @Nullable StepSelection otherSteps) {
    return new CompareOptions(tolerance, noise, renames, otherNames, otherSteps, common);
  }

  /** The options for logical runs, whose names have been changed already. */
  CompareOptions merged() {
    return new CompareOptions(tolerance, noise, List.of(), names, steps, true);
  }

  String renamed(String name) {
    String renamed = name;
    for (Rename rename : renames) {
      renamed = rename.apply(renamed);
    }
    return renamed;
  }
}
