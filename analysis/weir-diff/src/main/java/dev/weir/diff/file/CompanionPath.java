package dev.weir.diff.file;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** Finds a file that a model's file refers to, and never leaves the model's folder to do so. */
public final class CompanionPath {
  private CompanionPath() {}

  /**
   * Resolves a path that is written in a model's file, against that file's folder.
   *
   * <p>A symbolic link must lead into that folder. If the model's file is itself a link, another
   * may also lead to a file beside its target: in Hugging Face's cache, each file of a snapshot is
   * a link into one folder of blobs.
   *
   * @return the path as a listing of the folder gives it, with no link resolved
   * @throws IllegalArgumentException if it leaves the folder, or is not a regular file
   */
  public static Path resolve(Path model, String written) throws IOException {
    Path companion = model.resolveSibling(relativePath(written));
    if (!Files.isRegularFile(companion)) {
      throw new IllegalArgumentException(
          Files.exists(companion)
              ? "refers to `" + written + "`, which is not a regular file"
              : "refers to `" + written + "`, which is missing; copy it into the same folder");
    }
    Path target = companion.toRealPath();
    boolean inFolder = target.startsWith(model.toAbsolutePath().resolveSibling("").toRealPath());
    if (!inFolder && !target.resolveSibling("").equals(model.toRealPath().getParent())) {
      throw new IllegalArgumentException(
          "refers to `%s`, which a link leads out of the model's folder; put the file itself there"
              .formatted(written));
    }
    return companion;
  }

  private static Path relativePath(String written) {
    Path path;
    try {
      path = Path.of(written);
    } catch (InvalidPathException invalid) {
      throw new IllegalArgumentException(
          "refers to `" + written + "`, which is not a valid path", invalid);
    }
    boolean leaves = path.isAbsolute();
    for (Path part : path) {
      leaves |= part.toString().equals("..");
    }
    if (leaves) {
      throw new IllegalArgumentException(
          "refers to `%s`; a path must stay in the model's folder, so it cannot be absolute or have `..`"
              .formatted(written));
    }
    return path.normalize();
  }
}
