package dev.weir.intercept.symbol;

import java.util.List;

/** Says which frames belong to an API and its wrappers, and so are left out of call stacks. */
public interface FrameFilter {
  /** Whether a loaded file is the hook's library or the API's. */
  boolean isApiLibrary(String file);

  /** Whether a source file belongs to a wrapper of the API. */
  boolean isWrapperSource(String file);

  /** Whether a Java package, such as {@code org.jocl}, belongs to a binding of the API. */
  boolean isBindingPackage(String name);

  /** If a loaded file is a wrapper's compiled module, the folders that hold the rest of it. */
  List<String> wrapperFolders(String file);
}
