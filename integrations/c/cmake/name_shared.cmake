# A script that copies the library SHARED to VERSIONED, which is the name that programs ask the loader for.
if(NOT EXISTS "${SHARED}")
    message(STATUS "Cargo has made no shared library, as with a static C runtime. Link bandolier::bandolier.")
elseif(NOT SHARED STREQUAL VERSIONED)
    file(COPY_FILE "${SHARED}" "${VERSIONED}" ONLY_IF_DIFFERENT)
endif()
