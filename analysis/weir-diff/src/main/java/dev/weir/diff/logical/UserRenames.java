package dev.weir.diff.logical;

import dev.weir.diff.set.TensorEntry;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The names that {@code --rename} gives. A module's path follows the name of its output. */
record UserRenames(UnaryOperator<String> rename) implements RunRenamer.Names {
  private static final String OUTPUT = "output";

  @Override
  public String module(int rank, String path) {
    String output = rename.apply(StageNames.joined(path, OUTPUT));
    return output.endsWith(OUTPUT)
        ? output.substring(0, Math.max(0, output.length() - OUTPUT.length() - 1))
        : path;
  }

  @Override
  public String parameter(int rank, String name) {
    return rename.apply(name);
  }

  @Override
  public @Nullable String moduleOf(TensorEntry entry) {
    String module = entry.provenance().module();
    return module == null ? null : module(Distribution.rankOf(entry), module);
  }

  @Override
  public String nameOf(TensorEntry entry, String uncounted) {
    return rename.apply(uncounted);
  }
}
