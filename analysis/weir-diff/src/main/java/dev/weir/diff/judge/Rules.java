package dev.weir.diff.judge;

import dev.weir.dump.format.NameFilter;
import dev.weir.dump.format.Steps;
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
public record Rules(
    Tolerance tolerance,
    @Nullable Path noise,
    List<Rename> renames,
    NameFilter names,
    @Nullable Steps steps) {
  /** Everything, by its type. */
  public static final Rules STANDARD =
      new Rules(new Tolerance.ByType(), null, List.of(), NameFilter.ALL, null);

  /** Refuses noise where bits are compared. */
  public Rules {
    if (noise != null && tolerance instanceof Tolerance.Bits) {
      throw new IllegalArgumentException("an exact comparison allows no noise");
    }
  }

  /** The same with another tolerance. */
  public Rules with(Tolerance other) {
    return new Rules(other, noise, renames, names, steps);
  }

  /** The same with one more rename, which comes after the others. */
  public Rules with(Rename more) {
    return new Rules(
        tolerance, noise, Stream.concat(renames.stream(), Stream.of(more)).toList(), names, steps);
  }

  /** The same with another good run. */
  public Rules withNoise(Path other) {
    return new Rules(tolerance, other, renames, names, steps);
  }

  /** The same for other tensors. */
  public Rules choosing(NameFilter otherNames, @Nullable Steps otherSteps) {
    return new Rules(tolerance, noise, renames, otherNames, otherSteps);
  }

  String renamed(String name) {
    String renamed = name;
    for (Rename rename : renames) {
      renamed = rename.apply(renamed);
    }
    return renamed;
  }
}
