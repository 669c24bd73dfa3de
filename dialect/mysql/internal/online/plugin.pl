# Has pt-online-schema-change only fill the copy. schemactl shapes the copy beforehand, and swaps it in afterwards.
package pt_online_schema_change_plugin;

use strict;
use POSIX ();

my $name = qr/`(?:[^`]|``)*+`/;

# A later run waits for this lock, so that it removes nothing that the tool is still adding to.
sub new {
    my ($class, %args) = @_;
    my $dbh = $args{cxn}->dbh();
    $dbh->do('DO GET_LOCK(?, 60)', undef, $ENV{SCHEMACTL_TOOL_LOCK});
    $dbh->do("SET $ENV{SCHEMACTL_TOOL_SETTINGS}");    # --set-vars only warns of what it cannot set
    my ($version, $session) = $dbh->selectrow_array('SELECT VERSION(), CONNECTION_ID()');
    my $self = bless {cxn => $args{cxn}, session => $session, is_mysql => scalar($version =~ /^(?!5\.|.*MariaDB)/)}, $class;
    $dbh->{Callbacks} = {do => \&lock_nothing_in_use, prepare => sub { $_[1] = $self->chunk_sql($_[1]) if $_[1] =~ /^INSERT/; return }};
    # The tool tries a chunk again only after the message of a timeout.
    $dbh->{HandleError} = sub { $_[0] = 'Lock wait timeout exceeded' if $DBI::err == 3572; return 0 } if $self->{is_mysql};
    return $self;
}

# schemactl adds the foreign keys and the triggers itself, since it waits for their tables in short tries.
sub lock_nothing_in_use {
    $_[1] =~ s/,\n  CONSTRAINT $name FOREIGN KEY .*?(?=,?\n)//g if $_[1] =~ /^CREATE TABLE /;
    return unless $_[1] =~ /^CREATE TRIGGER `pt_osc_/;
    undef $_;    # which tells DBI not to run the statement
    return 1;
}

# The tool chooses the rows of a chunk, and schemactl their values.
sub chunk_sql {
    my ($self, $sql) = @_;
    utf8::encode($sql) if utf8::is_utf8($sql);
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

# A new session would have had none of the above.
sub after_copy_rows {
    my ($self) = @_;
    die "the connection was lost\n" if $self->{cxn}->dbh()->selectrow_array('SELECT CONNECTION_ID()') != $self->{session};
    print STDERR "schemactl: copied\n";
    POSIX::_exit(0);
}

1;
