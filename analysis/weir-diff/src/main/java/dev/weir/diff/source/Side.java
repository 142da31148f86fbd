package dev.weir.diff.source;

import dev.weir.diff.file.Broken;
import dev.weir.diff.file.Containers;
import dev.weir.diff.file.Contents;
import dev.weir.diff.file.RawBytes;
import dev.weir.dump.format.NameFilter;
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
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tensors of a file, a folder or a run, of which only the headers have been read. */
public final class Side {
  private static final int MOST_NAMED = 100;

  /** What the user called it. */
  public final Path path;

  /** In execution order, once it is read. */
  public final List<Entry> entries = new ArrayList<>();

  /**
   * The files, archive members and stretches of bytes that were not looked into. Each is {@link
   * Entry.Unreadable}. A tensor that has no numbers is among the {@link #entries} instead, since
   * its partner may have some.
   */
  public final List<Entry> unread = new ArrayList<>();

  /** What may be lacking from it. */
  public final List<String> warnings = new ArrayList<>();

  /** The items that its program gave, or a file's plain values, each as text. */
  public final Map<String, String> items = new LinkedHashMap<>();

  /** The number that its tool gives to the first step. */
  public int firstStep = 1;

  /** Whether the user chose one step of a run, by naming that step's folder. */
  public boolean isOneStep;

  /** Whether the user chose one rank of a Weir run. */
  public boolean isOneRank;

  /** Whether all its tensors have one name, before any are left out. */
  public boolean hasOneName;

  final UnreadFiles files = new UnreadFiles(this);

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
    var walk = new FolderWalk(path);
    try {
      if (!side.readRun(path, walk)) {
        if (Files.isDirectory(path)) {
          Folder.read(path, side, walk);
        } else {
          side.add(path, Containers.read(path));
        }
      }
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
    if (side.entries.isEmpty()) {
      throw new Broken(path, side.whyEmpty());
    }
    side.entries.sort(Entry.ORDER);
    return side;
  }

  /** One tensor, under a name that stands for it in messages. */
  public static Side of(String name, StoredTensor tensor) {
    var side = new Side(Path.of(name));
    var contents = new Contents();
    contents.members().add(new Contents.Found("tensor", tensor));
    side.add(side.path, contents);
    return side;
  }

  /**
   * Drops all but some tensors, and what is unread in other steps. What has no step is in every
   * one.
   */
  public Side select(Predicate<String> names, @Nullable IntPredicate steps) {
    hasOneName =
        entries.stream().filter(Entry::isReadable).map(Entry::name).distinct().count() <= 1;
    Predicate<Entry> inOtherStep =
        entry -> {
          Integer step = entry.place().step();
          return steps != null && step != null && !steps.test(step);
        };
    entries.removeIf(inOtherStep.or(entry -> !names.test(entry.name())));
    unread.removeIf(inOtherStep);
    return this;
  }

  /** The tensors that have no numbers, and those of the {@link #unread} that a filter chooses. */
  public List<Entry> passedOver(NameFilter names) {
    var filter = new UnreadFilter(names);
    return Stream.concat(
            entries.stream().filter(entry -> !entry.isReadable()),
            unread.stream().filter(entry -> filter.takes(entry.names())))
        .toList();
  }

  /** The error for an {@link Entry.Unreadable} whose values are needed. */
  public static Broken refusal(Entry entry, String remedy) {
    var content = (Entry.Unreadable) entry.content();
    return entry.name().equals(Contents.NAMELESS)
        ? new Broken(content.file(), content.why())
        : new Broken(content.file(), "`" + entry.name() + "` " + content.why() + remedy);
  }

  /** An empty one, for a part of this to be read into. */
  static Side part(Path path) {
    return new Side(path);
  }

  /** Reads a run of a tool that it knows, if that is what is there. */
  boolean readRun(Path place, FolderWalk walk) throws IOException {
    if (MxRec.read(place, this) || Msprobe.read(place, this)) {
      Path folder = Files.isDirectory(place) ? place : place.resolveSibling(Msprobe.TENSORS);
      if (Files.isDirectory(folder)) {
        files.listRest(folder, walk);
      }
      return true;
    }
    Optional<Path> folder = WeirRun.read(place, this);
    if (folder.isEmpty() && !SparseTable.read(place, this)) {
      return false;
    }
    files.listRest(folder.orElse(place), walk);
    return true;
  }

  /** Adds a file's tensors, under their own names. */
  void add(Path file, Contents contents) {
    addSkipped(file, contents, "", null, null);
    items.putAll(contents.items());
    for (Contents.Member member : contents.members()) {
      var place = new Entry.Place(null, null, entries.size());
      entries.add(new Entry(member.name(), place, contentOf(file, member), Provenance.NONE));
    }
  }

  /** Claims a file, and adds what it holds besides its tensors, under names with a prefix. */
  void addSkipped(
      Path file, Contents contents, String prefix, @Nullable Integer step, @Nullable Integer rank) {
    files.claim(file);
    files.claimAll(contents.companions());
    for (Contents.Skipped each : contents.skipped()) {
      addUnread(
          prefix + each.name(),
          step,
          rank,
          new Entry.Unreadable(file, each.why(), each.bytes(), each.couldHoldTensors()));
    }
  }

  void addUnread(
      String name, @Nullable Integer step, @Nullable Integer rank, Entry.Unreadable content) {
    unread.add(
        new Entry(name, new Entry.Place(step, rank, unread.size()), content, Provenance.NONE));
  }

  /** Reads the file of a run that should have one tensor, whose name and place are given. */
  Entry.Content readLone(Path file, String name, @Nullable Integer step, @Nullable Integer rank)
      throws IOException {
    Contents contents = Containers.read(file);
    addSkipped(file, contents, name + "/", step, rank);
    return lone(file, contents);
  }

  /** The one tensor of a file that should have one. */
  static Entry.Content lone(Path file, Contents contents) throws IOException {
    List<Contents.Member> members = contents.members();
    if (members.size() != 1) {
      throw new Broken(file, "should hold one tensor, and holds " + members.size());
    }
    return contentOf(file, members.getFirst());
  }

  static Entry.Content contentOf(Path file, Contents.Member member) {
    return switch (member) {
      case Contents.Found(_, StoredTensor tensor) -> new Entry.Elements(tensor, null);
      case Contents.Unreadable(_, String why, RawBytes bytes, boolean auxiliary) ->
          new Entry.Unreadable(file, why, bytes, true, auxiliary);
    };
  }

  private String whyEmpty() {
    List<String> names =
        unread.stream()
            .filter(entry -> ((Entry.Unreadable) entry.content()).couldHoldTensors())
            .map(entry -> "`" + entry.name() + "`")
            .toList();
    String cause = warnings.isEmpty() ? "" : "; " + warnings.getFirst();
    return names.isEmpty()
        ? "holds no tensors" + cause
        : "holds no tensors that Weir reads%s; it does not read %s%s"
            .formatted(
                cause,
                String.join(", ", names.subList(0, Math.min(names.size(), MOST_NAMED))),
                names.size() > MOST_NAMED ? " and " + (names.size() - MOST_NAMED) + " more" : "");
  }
}
