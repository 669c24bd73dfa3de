# Has pt-online-schema-change only fill the copy. schemactl shapes the copy beforehand, and swaps it in afterwards.
package pt_online_schema_change_plugin;

use strict;
use POSIX ();

# A later run waits for this lock, so that it removes nothing that the tool is still adding to.
sub new {
    my ($class, %args) = @_;
    my $dbh = $args{cxn}->dbh();
    $dbh->do('DO GET_LOCK(?, 60)', undef, $ENV{SCHEMACTL_TOOL_LOCK});
    my $self = bless {is_mysql => scalar($dbh->selectrow_array('SELECT VERSION()') =~ /^(?!5\.|.*MariaDB)/)}, $class;
    $dbh->{Callbacks} = {do => \&skip_triggers, prepare => sub { $_[1] = $self->chunk_sql($_[1]) if $_[1] =~ /^INSERT/; return }};
    # The tool tries a chunk again only after the message of a timeout.
    $dbh->{HandleError} = sub { $_[0] = 'Lock wait timeout exceeded' if $DBI::err == 3572; return 0 } if $self->{is_mysql};
    return $self;
}

# schemactl creates its own triggers before the first chunk.
sub skip_triggers {
    return unless $_[1] =~ /^CREATE TRIGGER `pt_osc_/;
    undef $_;    # which tells DBI not to run the statement
    return 1;
}

# The tool chooses the rows of a chunk, and schemactl their values.
sub chunk_sql {
    my ($self, $sql) = @_;
    utf8::encode($sql) if utf8::is_utf8($sql);
    my $name = qr/`(?:[^`]|``)*+`/;
    $sql =~ s/^INSERT [A-Z_ ]*INTO $name\.$name \((?:$name|, )*+\) SELECT (?:$name|, )*+(?= FROM )/$self->{start}/
        or die "schemactl does not know this version's statement for a chunk: $sql\n";
    # A chunk that waited for a row could deadlock with a writer, and the server would fail the writer, as the smaller of the two.
    $sql =~ s/(.*)\bLOCK IN SHARE MODE\b/$1FOR SHARE NOWAIT/s if $self->{is_mysql};
    utf8::decode($sql);
    return $sql;
}

sub wait_at {
    print STDERR "schemactl: $_[0]\n";
    my $answer = <STDIN>;
    POSIX::_exit(1) unless defined $answer && chomp $answer;
    return pack('H*', $answer);
}

sub after_create_new_table { $_[0]{start} = wait_at('created') }

sub before_copy_rows { wait_at('copying') }

sub after_copy_rows {
    print STDERR "schemactl: copied\n";
    POSIX::_exit(0);
}

1;
