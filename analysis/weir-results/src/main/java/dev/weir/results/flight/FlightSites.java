package dev.weir.results.flight;

import dev.weir.base.json.Json;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Turns an entry's whole call stack into a site: the program's own frames, and then a library's.
 */
final class FlightSites {
  private static final int MAX_FRAMES = 6;
  private static final int MAX_LIBRARY_FRAMES = 3;

  /** PyTorch, Python's own library, Weir's hook, generated code, and the frames of C and C++. */
  private static final Pattern FRAMEWORK_FILE =
      Pattern.compile(
          "/(?:site|dist)-packages/torch(?:_npu)?/|/lib(?:64)?/python3[.0-9t]*/(?!.*-packages/)"
              + "|(?:^|/)torch/(?:distributed|autograd|nn|_dynamo|_inductor|_functorch|utils)/"
              + "|/weir_torch/|/torchinductor_[^/]*/|^<(?!string>|stdin>)|(?<!\\.py|>)$");

  private static final Pattern LIBRARY_FILE =
      Pattern.compile("/(?:site|dist)-packages/|/(?:transformers|diffusers)_modules/");

  private enum Owner {
    PROGRAM,
    LIBRARY,
    FRAMEWORK
  }

  private record SourceFile(Owner owner, String path) {}

  private final List<Path> roots;
  private final Map<String, SourceFile> files = new HashMap<>();

  /** A file that is not where the job had it is sought in {@code roots}. */
  FlightSites(List<Path> roots) {
    this.roots = roots;
  }

  /** The site of these frames, which are innermost first. */
  List<String> of(Json frames) {
    var own = new ArrayList<String>();
    var library = new ArrayList<String>();
    var framework = new ArrayList<String>();
    for (Json frame : frames.items()) {
      String name = frame.get("filename").optionalString();
      if (name == null || !(frame.get("line").value() instanceof Number line)) {
        continue;
      }
      SourceFile file = files.computeIfAbsent(name, this::classify);
      List<String> kept =
          switch (file.owner) {
            case PROGRAM -> own;
            case LIBRARY -> library;
            case FRAMEWORK -> framework;
          };
      if (kept.size() < MAX_FRAMES && (file.owner == Owner.PROGRAM || own.isEmpty())) {
        kept.add(file.path + ":" + line);
      }
    }
    if (own.isEmpty()) {
      return List.copyOf(library.isEmpty() ? framework : library);
    }
    List<String> called = library.subList(0, Math.min(library.size(), MAX_LIBRARY_FRAMES));
    var site = new ArrayList<>(own.subList(0, Math.min(own.size(), MAX_FRAMES - called.size())));
    site.addAll(called);
    return List.copyOf(site);
  }

  private SourceFile classify(String name) {
    if (FRAMEWORK_FILE.matcher(name).find()) {
      return new SourceFile(Owner.FRAMEWORK, name);
    }
    return LIBRARY_FILE.matcher(name).find()
        ? new SourceFile(Owner.LIBRARY, name)
        : new SourceFile(Owner.PROGRAM, locate(name));
  }

  /** Dumps are often read on another machine, so the longest end of the path that exists counts. */
  private String locate(String name) {
    try {
      Path file = Path.of(name);
      if (!file.isAbsolute()) {
        return name;
      }
      if (Files.exists(file)) {
        Path here = Path.of("").toAbsolutePath();
        return file.startsWith(here) ? here.relativize(file).toString() : name;
      }
      for (int from = 0; from < file.getNameCount(); from++) {
        Path end = file.subpath(from, file.getNameCount());
        if (roots.stream().anyMatch(root -> Files.isRegularFile(root.resolve(end)))) {
          return end.toString();
        }
      }
      return name;
    } catch (InvalidPathException _) {
      return name;
    }
  }
}
