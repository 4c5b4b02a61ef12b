#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Bandolier
{
    /// <summary>Turns the native library's statuses into results and exceptions.</summary>
    internal static class Status
    {
        /// <summary>True for success, and false for a miss such as a stale handle. Anything else throws.</summary>
        internal static bool Succeeded(int status) =>
            status <= Native.BANDOLIER_NO_TIMER ? status == Native.BANDOLIER_OK : throw Failure(status);

        private static unsafe Exception Failure(int status)
        {
            string message = Marshal.PtrToStringAnsi((IntPtr)Native.bandolier_status_message(status));
            return status switch
            {
                Native.BANDOLIER_OUT_OF_MEMORY => new InsufficientMemoryException(message),
                Native.BANDOLIER_NOT_OPEN => new ObjectDisposedException("View"),
                Native.BANDOLIER_BAD_PREWARM or Native.BANDOLIER_BAD_GROWTH or Native.BANDOLIER_BAD_PERIOD =>
                    new ArgumentException(message),
                _ => new InvalidOperationException(message),
            };
        }
    }
}
