package dev.weir.diff.source;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileFormats;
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
public final class TensorSet {
  private static final int MOST_NAMED = 100;

  /** What the user called it. */
  public final Path path;

  /** In execution order, once it is read. */
  public final List<TensorEntry> entries = new ArrayList<>();

  /**
   * The files, archive members and stretches of bytes that were not looked into. Each is {@link
   * TensorEntry.Unreadable}. A tensor that has no numbers is among the {@link #entries} instead,
   * since its partner may have some.
   */
  public final List<TensorEntry> unread = new ArrayList<>();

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

  private TensorSet(Path path) {
    this.path = path;
  }

  /**
   * Reads whatever is at a path.
   *
   * @throws IOException if that is broken, or holds no tensors
   */
  public static TensorSet read(Path path) throws IOException {
    var side = new TensorSet(path);
    var walk = new FolderWalk(path);
    try {
      if (!side.readRun(path, walk)) {
        if (Files.isDirectory(path)) {
          Folder.read(path, side, walk);
        } else {
          side.add(path, TensorFileFormats.read(path));
        }
      }
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
    if (side.entries.isEmpty()) {
      throw new MalformedFileException(path, side.whyEmpty());
    }
    side.entries.sort(TensorEntry.ORDER);
    return side;
  }

  /** One tensor, under a name that stands for it in messages. */
  public static TensorSet of(String name, StoredTensor tensor) {
    var side = new TensorSet(Path.of(name));
    var contents = new TensorFileContents();
    contents.members().add(new TensorFileContents.Found("tensor", tensor));
    side.add(side.path, contents);
    return side;
  }

  /**
   * Drops all but some tensors, and what is unread in other steps. What has no step is in every
   * one.
   */
  public TensorSet select(Predicate<String> names, @Nullable IntPredicate steps) {
    hasOneName =
        entries.stream().filter(TensorEntry::isReadable).map(TensorEntry::name).distinct().count()
            <= 1;
    Predicate<TensorEntry> inOtherStep =
        entry -> {
          Integer step = entry.place().step();
          return steps != null && step != null && !steps.test(step);
        };
    entries.removeIf(inOtherStep.or(entry -> !names.test(entry.name())));
    unread.removeIf(inOtherStep);
    return this;
  }

  /** The tensors that have no numbers, and those of the {@link #unread} that a filter chooses. */
  public List<TensorEntry> passedOver(NameFilter names) {
    var filter = new UnreadFilter(names);
    return Stream.concat(
            entries.stream().filter(entry -> !entry.isReadable()),
            unread.stream().filter(entry -> filter.takes(entry.names())))
        .toList();
  }

  /** The error for an {@link TensorEntry.Unreadable} whose values are needed. */
  public static MalformedFileException refusal(TensorEntry entry, String remedy) {
    var content = (TensorEntry.Unreadable) entry.content();
    return entry.name().equals(TensorFileContents.NAMELESS)
        ? new MalformedFileException(content.file(), content.why())
        : new MalformedFileException(
            content.file(), "`" + entry.name() + "` " + content.why() + remedy);
  }

  /** An empty one, for a part of this to be read into. */
  static TensorSet part(Path path) {
    return new TensorSet(path);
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
  void add(Path file, TensorFileContents contents) {
    addSkipped(file, contents, "", null, null);
    items.putAll(contents.items());
    for (TensorFileContents.Member member : contents.members()) {
      var place = new TensorEntry.Place(null, null, entries.size());
      entries.add(new TensorEntry(member.name(), place, contentOf(file, member), Provenance.NONE));
    }
  }

  /** Claims a file, and adds what it holds besides its tensors, under names with a prefix. */
  void addSkipped(
      Path file,
      TensorFileContents contents,
      String prefix,
      @Nullable Integer step,
      @Nullable Integer rank) {
    files.claim(file);
    files.claimAll(contents.companions());
    for (TensorFileContents.Skipped each : contents.skipped()) {
      addUnread(
          prefix + each.name(),
          step,
          rank,
          new TensorEntry.Unreadable(file, each.why(), each.bytes(), each.couldHoldTensors()));
    }
  }

  void addUnread(
      String name, @Nullable Integer step, @Nullable Integer rank, TensorEntry.Unreadable content) {
    unread.add(
        new TensorEntry(
            name, new TensorEntry.Place(step, rank, unread.size()), content, Provenance.NONE));
  }

  /** Reads the file of a run that should have one tensor, whose name and place are given. */
  TensorEntry.Content readLone(
      Path file, String name, @Nullable Integer step, @Nullable Integer rank) throws IOException {
    TensorFileContents contents = TensorFileFormats.read(file);
    addSkipped(file, contents, name + "/", step, rank);
    return lone(file, contents);
  }

  /** The one tensor of a file that should have one. */
  static TensorEntry.Content lone(Path file, TensorFileContents contents) throws IOException {
    List<TensorFileContents.Member> members = contents.members();
    if (members.size() != 1) {
      throw new MalformedFileException(file, "should hold one tensor, and holds " + members.size());
    }
    return contentOf(file, members.getFirst());
  }

  static TensorEntry.Content contentOf(Path file, TensorFileContents.Member member) {
    return switch (member) {
      case TensorFileContents.Found(_, StoredTensor tensor) ->
          new TensorEntry.Elements(tensor, null);
      case TensorFileContents.Unreadable(_, String why, RawBytes bytes, boolean auxiliary) ->
          new TensorEntry.Unreadable(file, why, bytes, true, auxiliary);
    };
  }

  private String whyEmpty() {
    List<String> names =
        unread.stream()
            .filter(entry -> ((TensorEntry.Unreadable) entry.content()).couldHoldTensors())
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
