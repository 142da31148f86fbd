package dev.weir.diff.source;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.LogsAndConfig;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.Shards;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileFormats;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Reads a folder of tensor files and runs, and names each tensor by the path to it. */
final class Folder {
  /**
   * A file, a set of shards, or a run.
   *
   * @param file its path from the top folder
   * @param stem the same with no extension
   */
  private record Unit(String file, String stem, TensorSet side) {}

  private final List<Unit> units = new ArrayList<>();

  /** The real paths of those that are known to be no runs, since links may lead to them again. */
  private final Set<Path> plainFolders = new HashSet<>();

  private final TensorSet into;
  private final FolderWalk walk;

  private Folder(TensorSet into, FolderWalk walk) {
    this.into = into;
    this.walk = walk;
  }

  static void read(Path top, TensorSet into, FolderWalk walk) throws IOException {
    var folder = new Folder(into, walk);
    walk.enter(top, entries -> folder.read(entries, ""));
    folder.join();
  }

  private void join() {
    var stems = new HashMap<String, Integer>();
    units.forEach(unit -> stems.merge(unit.stem, 1, Integer::sum));
    List<TensorSet> readable =
        units.stream()
            .map(Unit::side)
            .filter(side -> side.entries.stream().anyMatch(TensorEntry::isReadable))
            .toList();
    var names = new UniqueNames();
    for (Unit unit : units) {
      String prefix = stems.getOrDefault(unit.stem, 0) > 1 ? unit.file : unit.stem;
      boolean sole = readable.equals(List.of(unit.side));
      into.warnings.addAll(unit.side.warnings);
      unit.side.items.forEach((key, item) -> into.items.put(sole ? key : prefix + "/" + key, item));
      for (TensorEntry entry : unit.side.unread) {
        into.unread.add(entry.named(prefix + "/" + entry.name(), sole ? entry.name() : null));
      }
      for (TensorEntry entry : unit.side.entries) {
        TensorEntry named = name(entry, prefix, sole, unit.side.entries.size() == 1);
        TensorEntry.Place place = entry.place();
        into.entries.add(
            place.step() == null && place.rank() == null
                ? named
                    .named(names.unique(named.name()), named.alias())
                    .at(new TensorEntry.Place(null, null, into.entries.size()))
                : named);
      }
      if (sole) {
        into.firstStep = unit.side.firstStep;
        into.isOneStep = unit.side.isOneStep;
      }
    }
  }

  /**
   * The sole unit of a folder reads as it would by itself, so that a model's folder is its model.
   */
  private static TensorEntry name(TensorEntry entry, String prefix, boolean sole, boolean alone) {
    if (entry.name().equals(TensorFileContents.NAMELESS)) {
      return entry.named(prefix, null);
    }
    String full = prefix + "/" + entry.name();
    return sole ? entry.named(entry.name(), full) : entry.named(full, alone ? prefix : null);
  }

  private void read(List<Path> entries, String prefix) throws IOException {
    for (Path entry : entries) {
      String name = entry.getFileName().toString();
      if (name.matches("(?s)[^.].*\\.(safetensors|bin|pt|pth)\\.index\\.json")) {
        String whole = name.substring(0, name.length() - Shards.INDEX.length());
        add(prefix + whole, entry, TensorFileFormats.read(entry));
      }
    }
    var rest = new ArrayList<Path>();
    for (Path entry : entries) {
      String name = entry.getFileName().toString();
      if (!into.files.isClaimed(entry) && (Listing.isHidden(name) || !read(entry, prefix))) {
        rest.add(entry);
      }
    }
    for (Path entry : rest) {
      // A checkpoint's data file comes before the index that claims it.
      if (!into.files.isClaimed(entry)) {
        String name = entry.getFileName().toString();
        String why =
            Listing.isHidden(name)
                ? "is hidden, and so is not read"
                : "is in no format that Weir reads";
        into.files.list(entry, prefix + name, why, walk);
      }
    }
  }

  /** Reads a folder, a run or a file of tensors, and returns false for anything else. */
  private boolean read(Path entry, String prefix) throws IOException {
    if (Files.isDirectory(entry)) {
      if (LogsAndConfig.isToolFolder(entry) || walk.isWithin(entry)) {
        return false;
      }
      String name = prefix + entry.getFileName();
      TensorSet run = TensorSet.part(entry);
      Path real = entry.toRealPath();
      if (!plainFolders.contains(real) && run.readRun(entry, walk)) {
        units.add(new Unit(name, name, run));
      } else {
        plainFolders.add(real);
        walk.enter(entry, entries -> read(entries, name + "/"));
      }
      return true;
    }
    if (!TensorFileFormats.isTensorFile(entry)) {
      return false;
    }
    List<Path> shards = Shards.siblingsOf(entry);
    TensorFileContents contents =
        shards.size() == 1 ? TensorFileFormats.read(entry) : Shards.join(shards);
    add(prefix + Shards.wholeName(entry), entry, contents);
    return true;
  }

  private void add(String name, Path file, TensorFileContents contents) throws IOException {
    TensorSet side = TensorSet.part(file);
    side.add(file, contents);
    into.files.claimAll(side.files);
    if (side.entries.isEmpty() && side.unread.isEmpty()) {
      RawBytes bytes = RawBytes.of(FileStorage.of(file));
      into.addUnread(
          name, null, null, new TensorEntry.Unreadable(file, "holds no tensors", bytes, false));
    }
    units.add(new Unit(name, name.substring(0, name.lastIndexOf('.')), side));
  }
}
