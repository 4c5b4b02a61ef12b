#nullable enable
using System;
using System.Runtime.ExceptionServices;

namespace Bandolier
{
    /// <summary>Lets a call finish its work whatever the user's code throws, and then throw the first of it.</summary>
    internal struct FirstException
    {
        private ExceptionDispatchInfo? first;

        internal readonly bool IsSet => first != null;

        internal void Keep(Exception thrown) => first ??= ExceptionDispatchInfo.Capture(thrown);

        internal readonly void Rethrow() => first?.Throw();
    }
}
