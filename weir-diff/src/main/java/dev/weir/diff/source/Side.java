package dev.weir.diff.source;

import dev.weir.diff.file.Broken;
import dev.weir.diff.file.Containers;
import dev.weir.diff.file.Contents;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The tensors of a file, a folder or a run, of which only the headers have been read. */
public final class Side {
  /** What the user called it. */
  public final Path path;

  /** In execution order, once it is read. */
  public final List<Entry> entries = new ArrayList<>();

  /** What may be lacking from it. */
  public final List<String> warnings = new ArrayList<>();

  /** The items that its program gave, each as JSON. */
  public final Map<String, String> items = new LinkedHashMap<>();

  /** The number that its tool gives to the first step. */
  public int firstStep = 1;

  /** Whether the user chose one step of a run, by naming that step's folder. */
  public boolean isOneStep;

  /** Whether the user chose one rank of a Weir run. */
  public boolean isOneRank;

  /** Whether all its tensors have one name, before any are left out. */
  public boolean hasOneName;

  private Side(Path path) {
    this.path = path;
  }

  /**
   * Reads whatever is at a path.
   *
   * @throws IOException if that is broken, or holds no tensors
   */
  public static Side read(Path path) throws IOException {
    var side = new Side(path);
    try {
      if (!side.readRun(path)) {
        if (Files.isDirectory(path)) {
          Folder.read(path, side);
        } else {
          side.add(path, Containers.read(path));
        }
      }
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
    if (side.entries.isEmpty()) {
      throw new Broken(
          path,
          "holds no tensors" + (side.warnings.isEmpty() ? "" : "; " + side.warnings.getFirst()));
    }
    side.entries.sort(Entry.ORDER);
    return side;
  }

  /** One tensor, under a name that stands for it in messages. */
  public static Side of(String name, StoredTensor tensor) {
    var side = new Side(Path.of(name));
    side.add(side.path, new Contents(List.of(new Contents.Found("tensor", tensor)), List.of()));
    return side;
  }

  /**
   * Drops all but some tensors. A tensor with no step is in every one.
   *
   * @throws IOException if one that is left cannot be read
   */
  public Side select(Predicate<String> names, @Nullable IntPredicate steps) throws IOException {
    hasOneName = entries.stream().map(Entry::name).distinct().count() == 1;
    entries.removeIf(
        entry -> {
          Integer step = entry.place().step();
          return !names.test(entry.name()) || (steps != null && step != null && !steps.test(step));
        });
    for (Entry entry : entries) {
      if (entry.content() instanceof Entry.Unreadable(Path file, String why)) {
        String name = "`" + entry.name() + "` ";
        throw new Broken(
            file,
            (entry.name().equals(Contents.NAMELESS) ? "" : name)
                + why
                + (hasOneName ? "" : "; --exclude can leave it out"));
      }
    }
    return this;
  }

  /** An empty one, for a part of this to be read into. */
  static Side part(Path path) {
    return new Side(path);
  }

  /** Reads a run of a tool that it knows, if that is what is there. */
  boolean readRun(Path place) throws IOException {
    return MxRec.read(place, this)
        || Msprobe.read(place, this)
        || WeirRun.read(place, this)
        || SparseTable.read(place, this);
  }

  /** Adds a file's tensors, under their own names. */
  void add(Path file, Contents contents) {
    contents.warnings().forEach(warning -> warnings.add(file + ": " + warning));
    for (Contents.Member member : contents.members()) {
      var place = new Entry.Place(null, null, entries.size());
      entries.add(new Entry(member.name(), place, contentOf(file, member), Provenance.NONE));
    }
  }

  /** The one tensor of a file that should have one. */
  static Entry.Content lone(Path file) throws IOException {
    List<Contents.Member> members = Containers.read(file).members();
    if (members.size() != 1) {
      throw new Broken(file, "should hold one tensor, and holds " + members.size());
    }
    return contentOf(file, members.getFirst());
  }

  static Entry.Content contentOf(Path file, Contents.Member member) {
    return member instanceof Contents.Found found
        ? new Entry.Elements(found.tensor(), null)
        : new Entry.Unreadable(file, ((Contents.Unreadable) member).why());
  }
}
