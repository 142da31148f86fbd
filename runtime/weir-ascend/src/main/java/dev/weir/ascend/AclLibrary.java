package dev.weir.ascend;

import dev.weir.vendor.binding.LibrarySearch;
import dev.weir.vendor.binding.NativeLibrary;
import java.util.ArrayList;
import java.util.List;

/** Locates ACL's runtime library: {@code libacl_rt}, or the older {@code libascendcl}. */
final class AclLibrary {
  static final NativeLibrary INSTANCE =
      new NativeLibrary(
          new LibrarySearch(
              "libacl_rt",
              "WEIR_ASCEND_LIBRARY",
              AclLibrary::locations,
              "Install CANN and source its set_env.sh"));

  private AclLibrary() {}

  private static List<String> locations() {
    var locations = new ArrayList<String>();
    for (String file : List.of("libacl_rt.so", "libascendcl.so")) {
      locations.add(file);
      locations.addAll(
          LibrarySearch.under(List.of("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"), "lib64/" + file));
      locations.add("/usr/local/Ascend/cann/lib64/" + file);
      locations.add("/usr/local/Ascend/ascend-toolkit/latest/lib64/" + file);
    }
    return locations;
  }
}
