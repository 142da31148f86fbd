package dev.weir.diff.format.hdf5;

import dev.weir.diff.format.hdf5.Hdf5Members.HardLink;
import dev.weir.diff.format.hdf5.Hdf5Members.SoftLink;
import dev.weir.diff.format.hdf5.Hdf5Members.Target;
import io.jhdf.exceptions.HdfException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;

/** The paths in a file. A group is entered once, however many links lead to it. */
final class Hdf5Tree {
  /** As in HDF5. */
  private static final int MAX_SOFT_LINKS = 16;

  /** The link at each path, depth first and in order of name. The root's path is empty. */
  final SequencedMap<String, Target> links = new LinkedHashMap<>();

  /** The first path of each object. */
  final Map<Long, String> pathByAddress = new HashMap<>();

  private String current = "";

  /** The path that {@link #read} has reached. */
  String current() {
    return current;
  }

  void read(MappedHdf5 file) {
    var pending = new ArrayDeque<Map.Entry<String, Target>>();
    pending.push(Map.entry("", new HardLink(file.rootAddress())));
    while (!pending.isEmpty()) {
      Map.Entry<String, Target> link = pending.pop();
      current = link.getKey();
      if (links.put(current, link.getValue()) != null) {
        throw new HdfException("two links have its path");
      }
      if (link.getValue() instanceof HardLink(long address)
          && pathByAddress.putIfAbsent(address, current) == null) {
        var header = new Hdf5Header(file, address);
        if (!header.has(Hdf5Header.DATATYPE)) {
          for (var member : Hdf5Members.links(file, header).reversed().entrySet()) {
            String path = join(current, member.getKey());
            file.charge(path.length());
            pending.push(Map.entry(path, member.getValue()));
          }
        }
      }
    }
  }

  /** Follows soft links from a path. One that is dangling or circular stays a soft link. */
  Target resolve(String start, Target link) {
    String path = start;
    Target target = link;
    for (int i = 0; i < MAX_SOFT_LINKS && target instanceof SoftLink(String next); i++) {
      path =
          next.startsWith("/")
              ? next.substring(1)
              : join(path.substring(0, Math.max(0, path.lastIndexOf('/'))), next);
      target = links.getOrDefault(path, link);
    }
    return target instanceof HardLink ? target : link;
  }

  private static String join(String group, String name) {
    return group.isEmpty() ? name : group + "/" + name;
  }
}
