# Runs while installing, with the variables that install.cmake sets: adds what follows from the built program.
cmake_policy(VERSION 3.28...4.3)
set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

file(RPATH_SET FILE "${root}/bin/kyanite" NEW_RPATH "$ORIGIN/../lib:$ORIGIN/../lib/mariadb")

# conda-forge's libraries already look for each other in their own folder.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${built}" RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|resolv|rt|util)\\.so")
list(FILTER libraries EXCLUDE REGEX "/libmariadb[^/]*$")
file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib" FOLLOW_SYMLINK_CHAIN)

# MariaDB's client looks for the others one folder up. Its ways to log in are plug-ins.
foreach(name libmariadb.so.3 plugin/caching_sha2_password.so plugin/sha256_password.so plugin/client_ed25519.so)
  cmake_path(GET name PARENT_PATH folder)
  file(INSTALL "${environment}/lib/mariadb/${name}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/mariadb/${folder}")
  list(APPEND libraries "${environment}/lib/mariadb/${name}")
endforeach()

execute_process(COMMAND "${python}" -m tools.bundle "${environment}" "${build_folder}" "${root}" ${libraries}
  WORKING_DIRECTORY "${checkout}" COMMAND_ERROR_IS_FATAL ANY)

function(install_completion shell path)
  execute_process(COMMAND "${built}" completion ${shell} OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${root}/share/${path}" "${script}")
endfunction()
install_completion(bash bash-completion/completions/kyanite)
install_completion(zsh zsh/site-functions/_kyanite)
install_completion(fish fish/vendor_completions.d/kyanite.fish)
