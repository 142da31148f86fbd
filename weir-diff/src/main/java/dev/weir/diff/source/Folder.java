package dev.weir.diff.source;

import dev.weir.diff.file.Containers;
import dev.weir.diff.file.Contents;
import dev.weir.diff.file.Shards;
import dev.weir.dump.format.Repeats;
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
  private record Unit(String file, String stem, Side side) {}

  private final List<Unit> units = new ArrayList<>();
  private final Set<Path> entered = new HashSet<>();

  private Folder() {}

  static void read(Path top, Side into) throws IOException {
    var folder = new Folder();
    folder.enter(top, "");
    var stems = new HashMap<String, Integer>();
    for (Unit unit : folder.units) {
      into.warnings.addAll(unit.side.warnings);
      stems.merge(unit.stem, 1, Integer::sum);
    }
    folder.units.removeIf(unit -> unit.side.entries.isEmpty());
    var names = new Repeats();
    for (Unit unit : folder.units) {
      String prefix = stems.getOrDefault(unit.stem, 0) > 1 ? unit.file : unit.stem;
      for (Entry entry : unit.side.entries) {
        Entry named = folder.name(entry, prefix, unit.side.entries.size() == 1);
        Entry.Place place = entry.place();
        into.entries.add(
            place.step() == null && place.rank() == null
                ? named
                    .named(names.unique(named.name()), named.alias())
                    .at(new Entry.Place(null, null, into.entries.size()))
                : named);
      }
    }
    if (folder.units.size() == 1) {
      Side only = folder.units.getFirst().side;
      into.firstStep = only.firstStep;
      into.isOneStep = only.isOneStep;
      into.items.putAll(only.items);
    }
  }

  /**
   * The one unit of a folder reads as it would by itself, so that a model's folder is its model.
   */
  private Entry name(Entry entry, String prefix, boolean alone) {
    if (entry.name().equals(Contents.NAMELESS)) {
      return entry.named(prefix, null);
    }
    String full = prefix + "/" + entry.name();
    return units.size() == 1
        ? entry.named(entry.name(), full)
        : entry.named(full, alone ? prefix : null);
  }

  private void enter(Path folder, String prefix) throws IOException {
    Path real = folder.toRealPath();
    if (!entered.add(real)) {
      return;
    }
    List<Path> entries = Listing.of(folder);
    var taken = new HashSet<Path>();
    for (Path entry : entries) {
      String name = Listing.nameOf(entry);
      if (name.endsWith(Shards.INDEX)
          && name.matches("(?s).*\\.(safetensors|bin|pt|pth)\\.index\\.json")) {
        taken.addAll(Shards.listedIn(entry));
        String whole = name.substring(0, name.length() - Shards.INDEX.length());
        add(prefix + whole, entry, Containers.read(entry));
      }
    }
    for (Path entry : entries) {
      String name = prefix + Listing.nameOf(entry);
      if (Files.isDirectory(entry)) {
        Side run = Side.part(entry);
        if (run.readRun(entry)) {
          units.add(new Unit(name, name, run));
        } else {
          enter(entry, name + "/");
        }
      } else if (!taken.contains(entry) && Containers.isTensorFile(entry)) {
        List<Path> shards = Shards.siblingsOf(entry);
        taken.addAll(shards);
        Contents contents = shards.size() == 1 ? Containers.read(entry) : Shards.join(shards);
        add(prefix + Shards.wholeName(entry), entry, contents);
      }
    }
    entered.remove(real);
  }

  private void add(String name, Path file, Contents contents) {
    Side side = Side.part(file);
    side.add(file, contents);
    if (side.entries.isEmpty()) {
      side.warnings.add(file + ": holds no tensors, and is passed over");
    }
    units.add(new Unit(name, name.substring(0, name.lastIndexOf('.')), side));
  }
}
