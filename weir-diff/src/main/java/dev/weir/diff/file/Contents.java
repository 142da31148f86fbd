package dev.weir.diff.file;

import dev.weir.tensor.data.StoredTensor;
import java.util.ArrayList;
import java.util.List;

/**
 * What a file holds, in the file's own order.
 *
 * @param warnings about what it holds besides, which is not compared
 */
public record Contents(List<Member> members, List<String> warnings) {
  /** The name of a tensor that is all of its file, and has none of its own. */
  public static final String NAMELESS = "(root)";

  /** One tensor. */
  public sealed interface Member {
    /** Its name within the file. */
    String name();
  }

  /** One that can be read. */
  public record Found(String name, StoredTensor tensor) implements Member {}

  /** One of a kind that Weir has no numbers for. The others in its file are still of use. */
  public record Unreadable(String name, String why) implements Member {}

  Contents() {
    this(new ArrayList<>(), new ArrayList<>());
  }
}
