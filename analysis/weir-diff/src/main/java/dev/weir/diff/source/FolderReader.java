package dev.weir.diff.source;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.LogsAndConfig;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.ForeignFormats;
import dev.weir.diff.format.KerasShards;
import dev.weir.diff.format.MultiFileModel;
import dev.weir.diff.format.RawFile;
import dev.weir.diff.format.TensorFileFormats;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.format.distcp.DistributedCheckpoint;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a folder of tensor files and runs, and names each tensor by its path. */
final class FolderReader {
  private static final Pattern MODEL_INDEX =
      Pattern.compile("(?s)[^.].*\\.(safetensors|bin|pt|pth)\\.index\\.json");
  private static final Pattern ONNX_MODEL = Pattern.compile("(?s)[^.].*\\.onnx");
  private static final Pattern EXTENSION = Pattern.compile("\\.[^./]*$");

  /**
   * A tensor file, a multi-file model or a run, at any depth in the folder.
   *
   * @param file its path from the top folder
   * @param stem that path without its extension; empty if the top folder is itself the child
   * @param primary whether its names take precedence. An export or a distributed checkpoint beside
   *     a model does not change the model's names
   */
  private record Child(String file, String stem, TensorSet set, boolean primary) {
    boolean hasReadableTensor() {
      return set.entries().stream().anyMatch(TensorEntry::isReadable);
    }
  }

  private final List<Child> children = new ArrayList<>();

  /**
   * The real paths of folders that are known not to be runs, because links may lead to them again.
   */
  private final Set<Path> plainFolders = new HashSet<>();

  private final TensorCollector into;
  private final FolderWalk walk;
  private final DeclaredTypes declared;

  private FolderReader(TensorCollector into, FolderWalk walk, DeclaredTypes declared) {
    this.declared = declared;
    this.into = into;
    this.walk = walk;
  }

  static void read(Path top, TensorCollector into, FolderWalk walk, DeclaredTypes declared)
      throws IOException {
    var folder = new FolderReader(into, walk, declared);
    folder.enter(top, "", null);
    folder.mergeChildren();
  }

  private void mergeChildren() {
    var stems = new HashMap<String, Integer>();
    var primaryStems = new HashMap<String, Integer>();
    for (Child child : children) {
      stems.merge(child.stem, 1, Integer::sum);
      primaryStems.merge(child.stem, child.primary ? 1 : 0, Integer::sum);
    }
    List<Child> readable = children.stream().filter(Child::hasReadableTensor).toList();
    List<Child> primary = readable.stream().filter(Child::primary).toList();
    List<Child> leading = primary.isEmpty() ? readable : primary;
    var names = new UniqueNames();
    for (Child child : children) {
      int namesakes = (child.primary ? primaryStems : stems).getOrDefault(child.stem, 0);
      String prefix = namesakes > 1 ? child.file : child.stem;
      boolean onlyReadable = leading.size() == 1 && leading.getFirst().equals(child);
      child.set.warnings().forEach(into.set::warn);
      child
          .set
          .items()
          .forEach((key, item) -> into.set.putItem(onlyReadable ? key : join(prefix, key), item));
      for (TensorEntry entry : child.set.unread()) {
        into.set.addUnread(
            entry.withName(join(prefix, entry.name()), onlyReadable ? entry.name() : null));
      }
      for (TensorEntry entry : child.set.entries()) {
        TensorEntry named = qualify(entry, prefix, onlyReadable, child.set.entries().size() == 1);
        TensorEntry.RunPosition position = entry.position();
        into.set.add(
            position.step() == null && position.rank() == null
                ? named
                    .withName(names.unique(named.name()), named.alias())
                    .withPosition(new TensorEntry.RunPosition(null, null, into.set.size()))
                : named,
            child.set.originOf(entry));
      }
      if (onlyReadable) {
        into.set.setFirstStep(child.set.firstStep());
        into.set.setOneStep(child.set.isOneStep());
      }
    }
  }

  /**
   * Prefixes a name with its child's path. A folder's only readable child keeps its own names, so
   * that a model's folder compares like the model.
   */
  private static TensorEntry qualify(
      TensorEntry entry, String prefix, boolean onlyReadable, boolean singleTensor) {
    String name = entry.name();
    if (name.equals(TensorFileContents.NAMELESS)
        || name.startsWith(TensorFileContents.NAMELESS + "#")) {
      return entry.withName(prefix + name.substring(TensorFileContents.NAMELESS.length()), null);
    }
    String full = join(prefix, entry.name());
    return onlyReadable
        ? entry.withName(entry.name(), full)
        : entry.withName(full, singleTensor && !prefix.isEmpty() ? prefix : null);
  }

  private static String join(String prefix, String name) {
    return prefix.isEmpty() ? name : prefix + "/" + name;
  }

  /**
   * Reads a folder that is not a run.
   *
   * @param foreign why files are not read, if an enclosing folder is in a format that Weir does not
   *     read
   */
  private void enter(Path folder, String prefix, @Nullable String foreign) throws IOException {
    String reason = foreign == null ? ForeignFormats.reasonForFolder(folder).orElse(null) : foreign;
    walk.enter(folder, entries -> read(entries, prefix, reason));
  }

  private void read(List<Path> entries, String prefix, @Nullable String foreign)
      throws IOException {
    if (DistributedCheckpoint.isAmong(entries)) {
      Path folder = DistributedCheckpoint.folderOf(entries.getFirst());
      String name = prefix.replaceFirst("/$", "");
      TensorSet set = collect(folder, TensorFileReader.readDistributed(folder, entries));
      children.add(new Child(name, name, set, false));
    }
    for (Path entry : entries) {
      String name = entry.getFileName().toString();
      if (MODEL_INDEX.matcher(name).matches()) {
        String whole = name.substring(0, name.length() - MultiFileModel.INDEX.length());
        add(prefix + whole, entry, TensorFileReader.read(entry));
      } else if (!SortedListing.isHidden(name) && KerasShards.isIndex(entry)) {
        add(prefix + name, entry, TensorFileReader.read(entry));
      } else if (ONNX_MODEL.matcher(name).matches()
          && Files.isRegularFile(entry)
          && !into.claims.isClaimed(entry)) {
        // Like an index, a model claims other files, which may sort before it.
        var _ = read(entry, prefix, foreign);
      }
    }
    var rest = new ArrayList<Path>();
    for (Path entry : entries) {
      String name = entry.getFileName().toString();
      if (!into.claims.isClaimed(entry)
          && (SortedListing.isHidden(name) || !read(entry, prefix, foreign))) {
        rest.add(entry);
      }
    }
    for (Path entry : rest) {
      // Checked again, because a checkpoint's data file sorts before the index that claims it.
      if (!into.claims.isClaimed(entry)) {
        addUnclaimed(entry, prefix + entry.getFileName(), foreign);
      }
    }
  }

  /** Reads a file that no format has claimed as raw values, or lists it as unread. */
  private void addUnclaimed(Path entry, String name, @Nullable String foreign) throws IOException {
    if (foreign != null || SortedListing.isHidden(entry.getFileName().toString())) {
      into.claims.list(
          entry, name, foreign == null ? "is hidden, and so is not read" : foreign, walk);
      return;
    }
    Optional<TensorFileContents> raw = RawFile.readInFolder(entry, declared);
    if (raw.isPresent()) {
      add(name, entry, raw.get(), false);
    } else {
      into.claims.list(entry, name, RawFile.whyUnread(entry), walk);
    }
  }

  /** Reads a folder, a run or a tensor file. Returns false for anything else. */
  private boolean read(Path entry, String prefix, @Nullable String foreign) throws IOException {
    if (Files.isDirectory(entry)) {
      if (LogsAndConfig.isToolFolder(entry) || walk.isAncestor(entry)) {
        return false;
      }
      String name = prefix + entry.getFileName();
      var run = new TensorCollector(entry);
      Path real = entry.toRealPath();
      if (!plainFolders.contains(real) && RunFormats.read(entry, run, walk)) {
        children.add(new Child(name, name, run.set.build(), true));
      } else {
        plainFolders.add(real);
        enter(entry, name + "/", foreign);
      }
      return true;
    }
    if (!TensorFileFormats.isTensorFile(entry)) {
      return false;
    }
    // The reader of a GGUF split finds the other splits itself.
    List<Path> shards =
        entry.toString().endsWith(".gguf") ? List.of(entry) : MultiFileModel.siblingsOf(entry);
    TensorFileContents contents =
        shards.size() == 1 ? TensorFileReader.read(entry, declared) : MultiFileModel.join(shards);
    add(prefix + MultiFileModel.wholeName(entry), entry, contents);
    return true;
  }

  private void add(String name, Path file, TensorFileContents contents) throws IOException {
    boolean export = contents.format() == ModelFormat.GGUF || contents.format() == ModelFormat.ONNX;
    add(name, file, contents, !export && TensorFileFormats.hasPrimaryExtension(name));
  }

  private void add(String name, Path file, TensorFileContents contents, boolean primary)
      throws IOException {
    TensorSet set = collect(file, contents);
    if (set.entries().isEmpty() && set.unread().isEmpty()) {
      RawBytes bytes = RawBytes.of(FileStorage.of(file));
      into.set.addUnread(
          name, null, null, new TensorEntry.Unreadable(file, "holds no tensors", bytes, false));
    }
    children.add(new Child(name, EXTENSION.matcher(name).replaceFirst(""), set, primary));
  }

  private TensorSet collect(Path file, TensorFileContents contents) {
    var collector = new TensorCollector(file);
    collector.addFile(file, contents);
    into.claims.claimAll(collector.claims);
    return collector.set.build();
  }
}
