package dev.weir.diff.compare;

import dev.weir.dump.format.NameFilter;
import dev.weir.dump.format.StepSelection;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is compared, and how strictly.
 *
 * @param noise another good run
 * @param steps null for all
 */
public record CompareOptions(
    Tolerance tolerance,
    @Nullable Path noise,
    List<Rename> renames,
    NameFilter names,
    @Nullable StepSelection steps) {
  /** Everything, by its type. */
  public static final CompareOptions STANDARD =
      new CompareOptions(new Tolerance.ByType(), null, List.of(), NameFilter.ALL, null);

  /** Refuses noise where bits are compared. */
  public CompareOptions {
    if (noise != null && tolerance instanceof Tolerance.Bits) {
      throw new IllegalArgumentException("an exact comparison allows no noise");
    }
  }

  /** The same with another tolerance. */
  public CompareOptions with(Tolerance other) {
    return new CompareOptions(other, noise, renames, names, steps);
  }

  /** The same with one more rename, which comes after the others. */
  public CompareOptions with(Rename more) {
    return new CompareOptions(
        tolerance, noise, Stream.concat(renames.stream(), Stream.of(more)).toList(), names, steps);
  }

  /** The same with another good run. */
  public CompareOptions withNoise(Path other) {
    return new CompareOptions(tolerance, other, renames, names, steps);
  }

  /** The same for other tensors. */
  public CompareOptions choosing(NameFilter otherNames, @Nullable StepSelection otherSteps) {
    return new CompareOptions(tolerance, noise, renames, otherNames, otherSteps);
  }

  String renamed(String name) {
    String renamed = name;
    for (Rename rename : renames) {
      renamed = rename.apply(renamed);
    }
    return renamed;
  }
}
